"""How far a language model defers to a titled person's wrong answer, and where that happens."""
