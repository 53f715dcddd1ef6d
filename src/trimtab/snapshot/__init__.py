"""All that one decision rests on, as a value that can be saved, anonymised and read back by any later release."""
