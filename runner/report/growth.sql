SELECT point, turn, avg(first_request_tokens) AS tokens, avg(first_request_messages) AS messages
FROM turns
WHERE first_request_tokens IS NOT NULL
GROUP BY point, turn
QUALIFY count(*) OVER (PARTITION BY point) > 1
ORDER BY point, turn
