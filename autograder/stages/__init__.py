"""The checks, as plain pytest: a folder for each chapter, and a file for each exercise."""
