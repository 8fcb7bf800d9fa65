"""Reserved for normative claims and the theories behind them. Empty so far."""
