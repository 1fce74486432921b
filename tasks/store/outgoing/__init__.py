"""What is to be sent to agents, or asked of them."""
