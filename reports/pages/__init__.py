"""Pages that draw saved tables and work nothing out."""
