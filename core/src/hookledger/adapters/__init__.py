"""What a plugin declares, and the signals that an event adapter speaks in."""
