"""Tables, plots and the leaderboard, all drawn from the store."""
