"""What Taskworld does. Each feature keeps its models, handlers and SQL side by side."""
