"""Weather forecasts from Open-Meteo, as skills for AI agents."""
