package io.quire.protocol.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Map;
import org.junit.jupiter.api.Test;

/** The texts are as MySQL 8.4 prints them. */
class ViewDefinitionTest {
  private static final String HEAD =
      "CREATE ALGORITHM=UNDEFINED DEFINER=`root`@`localhost` SQL SECURITY DEFINER VIEW `v` ";

  private static ViewDefinition view(String rest, String clientCharset) {
    return ViewDefinition.parse(HEAD + rest, clientCharset, "utf8mb4_0900_ai_ci");
  }

  @Test
  void itHasItsColumnsTablesAndOptions() {
    ViewDefinition view =
        view(
            "(`a`) AS with `w` as (select 1 AS `x`) select `t`.`id` AS `id` from ((`t` join `w`) left join `p` on((`t`.`id` = `p`.`id`))) WITH CASCADED CHECK OPTION",
            "utf8mb4");
    assertThat(view.columnList()).containsExactly("a");
    assertThat(view.tables()).extracting(TableName::name).containsExactly("t", "p");
    assertThat(view.checked()).isTrue();
    assertThat(view.query()).endsWith("`t` join `w`  left join `p` on((`t`.`id` = `p`.`id`))");
  }

  @Test
  void itsStringsAreWrittenForTheClient() {
    Tokens query =
        view("AS select 1 AS `n` from `t` where (`t`.`s` in ('it\\'s \\\\','日'))", "utf8mb4")
            .queryIn(Dialect.of("latin1", "NO_BACKSLASH_ESCAPES", 80402), "shop", text -> false);
    assertThat(query.text(query.all()))
        .isEqualTo(
            "select 1 AS `n` from `shop`.`t` where (`t`.`s` in ('it''s \\', _utf8mb4 X'e697a5'))");
  }

  @Test
  void aStringThatWasGarbledInPrintingIsRefused() {
    assertThatThrownBy(() -> view("AS select _utf8mb4'Ã©' AS `b` from `t`", "latin1"))
        .hasMessageContaining("cannot print");
    assertThatThrownBy(() -> view("AS select _utf8mb4'????' AS `b` from `t`", "utf8mb3"))
        .hasMessageContaining("cannot print");
  }

  @Test
  void theConnectionsCollationMattersOnlyForTextThatNoColumnGoverns() {
    Map.of(
            "SELECT COUNT(*) FROM v WHERE s = 'a' AND t NOT IN ('b', 'c') AND d BETWEEN 'd' AND 'e'",
                false,
            "SELECT CONCAT(id, '.') AS x FROM v ORDER BY id", false,
            "SELECT CONCAT(id, '.') AS x FROM v ORDER BY x", true,
            "SELECT DISTINCT HEX(id) FROM v", true,
            "SELECT 'a' = 'A' FROM v", true,
            "SELECT id FROM v WHERE MONTHNAME(d) = 'may'", true)
        .forEach(
            (sql, matters) ->
                assertThat(
                        CollationUse.matters(
                            Lexer.lex(sql.getBytes(UTF_8), Dialect.of("utf8mb4", "", 80402))))
                    .as(sql)
                    .isEqualTo(matters));
  }
}
