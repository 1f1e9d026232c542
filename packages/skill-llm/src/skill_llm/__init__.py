"""One contract over language model providers, as skills for AI agents."""
