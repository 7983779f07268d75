SELECT * FROM {{ ref("fares_by_town") }}
