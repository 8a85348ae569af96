"""One trainer for every method. A method brings its networks and losses; the loop knows none of them."""
