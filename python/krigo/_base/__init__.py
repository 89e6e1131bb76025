"""What any part may need: types, memory, threads, tasks, and the reading of input."""
