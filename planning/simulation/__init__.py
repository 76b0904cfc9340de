"""Tables in, one outcome out, by either of two simulators."""
