"""The flags and commands, each declared once, and the parsing and help that are made from them."""
