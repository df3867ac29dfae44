"""What every other part needs of its surroundings: text, files, the screen and the keyboard."""
