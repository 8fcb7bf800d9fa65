"""Reserved for the relevance of a legal issue to a case's facts (LePREC). Empty so far."""
