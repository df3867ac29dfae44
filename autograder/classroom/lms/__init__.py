"""What is particular to each learning management system, in a module of its own."""
