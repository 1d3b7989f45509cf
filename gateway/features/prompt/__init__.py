"""The operative prompt: a task, its client's world and its frameworks, compiled for a model to go on from."""
