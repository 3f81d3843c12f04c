"""One function a command: orchestration, no statistics."""
