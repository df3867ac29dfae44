"""Takes in rosters, and the files that students hand in."""
