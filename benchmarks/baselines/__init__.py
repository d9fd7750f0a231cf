"""The straightforward versions, and other libraries."""
