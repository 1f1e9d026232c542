"""What a query may use. A read-only transaction stops changes to tables; these lists stop the rest."""

import fnmatch
import re


def _any_of(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns.split())))


# Compiled functions that are VOLATILE are refused unless they are here, so a new one starts out refused.
HARMLESS_VOLATILE = _any_of("""
    array_sample array_shuffle clock_timestamp current_query gen_random_* gen_salt lo_get normal_rand random
    random_normal timeofday uuid_generate_v[14]* uuidv[47] pgp_*_encrypt* pg_sleep pg_sleep_for pg_sleep_until
    pg_*_size pg_blocking_pids pg_safe_snapshot_blocking_pids pg_lock_status pg_prepared_xact pg_partition_*
    pg_current_wal_* pg_last_* pg_is_* pg_get_wal_replay_pause_state pg_get_wait_events pg_jit_available
    pg_*collation_actual_version pg_notification_queue_usage pg_sequence_last_value pg_get_sequence_data
    pg_xact_* txid_status pg_stat_get_* pg_stat_have_stats pg_stat_statements pg_stat_statements_info
    pg_buffercache_pages pg_buffercache_summary pg_buffercache_usage_counts pg_freespace pg_relpages
    pg_visibility pg_visibility_map pg_visibility_map_summary pgstat*index pgstattuple pgstattuple_approx
""")

# Not VOLATILE, yet they read whatever table or SQL they are given, or use up a transaction id.
HARMFUL_STABLE = _any_of("""
    table_to_xml* schema_to_xml* database_to_xml* query_to_xml* cursor_to_xml* crosstab* connectby xpath_table
    txid_current pg_current_xact_id
""")

# They are told a type by its number or in a string, and run its checks.
MAKES_ANY_TYPE = _any_of("array_in domain_in multirange_in range_in record_in pg_input_*")

# Password hashes, stored credentials, samples of them, and the server's configuration files.
SECRET_RELATIONS = _any_of("""
    pg_authid pg_shadow pg_user_mapping pg_user_mappings _pg_user_mappings user_mapping_options pg_subscription
    pg_statistic pg_stats pg_toast_* pg_file_settings pg_hba_file_rules pg_ident_file_mappings
""")

# Commands that a function can run inside a read-only transaction.
HARMFUL_COMMANDS = _any_of("analy[sz]e checkpoint cluster copy deallocate discard do load lock prepare reindex reset")
