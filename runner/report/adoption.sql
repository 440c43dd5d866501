SELECT point, tool, avg(rate) AS rate, avg(calls) AS calls, avg(items) AS items
FROM adoption
GROUP BY ALL
ORDER BY point, rate DESC, tool
