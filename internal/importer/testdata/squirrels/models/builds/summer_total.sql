SELECT count(*) AS rides FROM {{ ref("summer") }}
