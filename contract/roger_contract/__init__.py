"""What every part of Roger-Wilco agrees on: operations, models, limits and rules. No I/O."""
