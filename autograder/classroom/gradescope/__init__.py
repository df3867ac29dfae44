"""An autograder for Gradescope: the zip, and what runs inside it."""
