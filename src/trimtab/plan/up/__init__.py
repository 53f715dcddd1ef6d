"""Scale-up: seats on the nodes there are, and a purchase for the rest."""
