-- The time split. The last five times add up to the first. Each `_short` counts the generations
-- in which that part is not wholly known; unless it is 0, the time is a lower bound.
SELECT
    sum(g.wall_ms) AS wall_ms,
    count(CASE WHEN g.wall_state NOT IN ('observed', 'not_applicable') THEN 1 END) AS wall_short,
    sum(g.model_ms) AS model_ms,
    count(CASE WHEN g.model_state NOT IN ('observed', 'not_applicable') THEN 1 END) AS model_short,
    sum(g.tool_ms) AS tool_ms,
    count(CASE WHEN g.tool_state NOT IN ('observed', 'not_applicable') THEN 1 END) AS tool_short,
    sum(g.wait_ms) AS wait_ms,
    count(CASE WHEN g.wait_state NOT IN ('observed', 'not_applicable') THEN 1 END) AS wait_short,
    sum(g.hook_ms) AS hook_ms,
    count(CASE WHEN g.hook_state NOT IN ('observed', 'not_applicable') THEN 1 END) AS hook_short,
    sum(g.other_ms) AS other_ms,
    count(CASE WHEN g.other_state NOT IN ('observed', 'not_applicable') THEN 1 END) AS other_short
FROM generations AS g
