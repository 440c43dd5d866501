-- The mean of each listed metric for each value of each tag.
WITH tagged AS (
    SELECT *, unnest(map_keys(tags)) AS tag, unnest(map_values(tags)) AS value FROM results
)
SELECT
    tag, value, setting, point, arm_label,
    count(DISTINCT item) AS items,
    avg(COLUMNS(getvariable('sliced_metrics')))
FROM tagged
GROUP BY tag, value, setting, point, arm_label
-- A tag with more than 20 values describes single items, so it is not useful as a slice.
QUALIFY count(DISTINCT value) OVER (PARTITION BY setting, tag) BETWEEN 2 AND 20
ORDER BY tag, value, point
