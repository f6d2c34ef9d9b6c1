"""A kanban board for one person."""
