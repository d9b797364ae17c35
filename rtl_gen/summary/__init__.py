"""The unit that turns an input's samples into a decision, and says when there are enough."""
