-- The views of `compare`. They are empty for any other run.

CREATE VIEW unpaired AS
WITH tasks AS (
    SELECT v.run, v.point, i.item, if(i.cell = v.cell, 'candidate', 'baseline') AS only_in
    FROM (SELECT run, point, cell, unnest([cell, baseline_cell]) AS either FROM verdicts WHERE task = 'compare') AS v
    JOIN item_rows AS i ON i.cell = v.either
    QUALIFY count(*) OVER (PARTITION BY v.run, v.point, i.item) = 1
)
SELECT v.run, v.name, v.arm, v.setting, v.baseline, t.item, t.only_in, v.point
FROM tasks AS t JOIN verdicts AS v USING (run, point)
ORDER BY v.run, v.point, t.only_in, t.item;

-- Each metric's mean in both arms, on the tasks that both ran, with a paired 95% interval by Student's t.
CREATE VIEW differences AS
WITH sides AS (
    SELECT run, point, cell, unnest([cell, baseline_cell]) AS either FROM verdicts WHERE task = 'compare'
),
by_metric AS (
    SELECT
        v.run, v.point, s.item, s.metric,
        max(s.value) FILTER (s.cell <> v.cell) AS before,
        max(s.value) FILTER (s.cell = v.cell) AS after
    FROM sides AS v JOIN score_rows AS s ON s.cell = v.either
    GROUP BY ALL
),
with_task_facts AS (
    SELECT
        *,
        bool_or(metric = 'success' AND before + after IS NOT NULL) OVER task AS is_paired,
        count(before) FILTER (metric LIKE 'spend.%') OVER task > 0
            AND count(after) FILTER (metric LIKE 'spend.%') OVER task > 0 AS has_spend
    FROM by_metric
    WINDOW task AS (PARTITION BY run, point, item)
),
means AS (
    -- As in the gate, a missing cost is the other arm's.
    SELECT
        run, point, metric, count(*) AS items,
        avg(coalesce(before, after)) AS baseline_mean, avg(coalesce(after, before)) AS mean,
        t_975(count(*) - 1) * stddev_samp(coalesce(after - before, 0)) / sqrt(count(*)) AS half_width
    FROM with_task_facts
    WHERE is_paired AND metric NOT LIKE 'spend.%' AND (metric = 'cost_usd' OR before + after IS NOT NULL)
    GROUP BY run, point, metric
    UNION ALL
    -- A source that a task lacks cost nothing there.
    SELECT run, point, metric, n, coalesce(sum(before), 0) / n, coalesce(sum(after), 0) / n, NULL
    FROM (SELECT *, count(DISTINCT item) OVER (PARTITION BY run, point) AS n FROM with_task_facts WHERE has_spend)
    WHERE metric LIKE 'spend.%'
    GROUP BY run, point, metric, n
)
SELECT
    v.run, v.name, v.arm, v.setting, v.baseline, m.metric, m.items, m.baseline_mean, m.mean,
    m.mean - m.baseline_mean AS difference,
    difference - m.half_width AS difference_low, difference + m.half_width AS difference_high, v.point
FROM means AS m JOIN verdicts AS v USING (run, point)
ORDER BY v.run, v.point, m.metric;
