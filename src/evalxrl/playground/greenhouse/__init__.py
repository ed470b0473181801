"""The small frozen agent of the chapter "Be the debugger", and its world."""
