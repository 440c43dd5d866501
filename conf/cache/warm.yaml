# One process builds the index; a new one loads it and warms up on unscored queries.
index: warm
warm_up: 20
prompt: conversation   # a provider's cache helps within a conversation; none: never
