"""Reading a typed line, such as `videos of Emma swimming in Italy last summer`, as filters."""
