package io.quire.router.backend;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

/** Keeps the gateway's own SQL from depending on a server's globals. */
public final class OwnSettings {
  /**
   * A SET for a connection that runs nothing else, to which more assignments may be added. Triggers
   * keep the mode that they were made in, and theirs must not refuse a zero date. The comments tell
   * MySQL from MariaDB.
   */
  public static final String SQL =
      """
      SET NAMES utf8mb4, SESSION sql_mode = 'NO_ENGINE_SUBSTITUTION', autocommit = 1,
        completion_type = 'NO_CHAIN', sql_select_limit = 18446744073709551615,
        max_join_size = 18446744073709551615, sql_big_selects = 1, sql_safe_updates = 0,
        sql_auto_is_null = 0, sql_quote_show_create = 1, foreign_key_checks = 1, unique_checks = 1,
        div_precision_increment = 4, group_concat_max_len = 1024, max_sort_length = 1024,
        lc_messages = 'en_US', lc_time_names = 'en_US', default_week_format = 0,
        default_tmp_storage_engine = 'InnoDB', innodb_lock_wait_timeout = 50, wait_timeout = 28800
        /*!80000 , max_execution_time = 0, cte_max_recursion_depth = 1000,
          transaction_isolation = 'REPEATABLE-READ', transaction_read_only = 0 */
        /*M! , max_statement_time = 0, tx_isolation = 'REPEATABLE-READ', tx_read_only = 0 */
      """;

  private static final String SELECT = "SELECT ";

  private OwnSettings() {}

  /** A query of the gateway's own for a client's connection, where max_join_size may refuse it. */
  static byte[] unlimited(byte[] sql, Variables variables) {
    if (!"0".equals(variables.get("sql_big_selects"))) {
      return sql;
    }
    String text = new String(sql, ISO_8859_1);
    return text.startsWith(SELECT)
        ? (SELECT + "/*+ SET_VAR(sql_big_selects = ON) */ " + text.substring(SELECT.length()))
            .getBytes(ISO_8859_1)
        : sql;
  }
}
