{% macro in_season() %}true{% endmacro %}
