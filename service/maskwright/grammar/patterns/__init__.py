"""Regular expressions: from ECMAScript's, which schemas use, to the plain ones that llguidance runs."""
