"""The read-only status page. The loop only hands it notices; a request does the rest, on its own thread."""
