"""The references of the practice exercises, a module for each chapter."""
