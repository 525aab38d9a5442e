"""One reader per family of file formats. Each adds records and problems to a `ParseContext`."""
