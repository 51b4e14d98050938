"""The terminal and HTML kit. Text from users and models stays text in both."""
