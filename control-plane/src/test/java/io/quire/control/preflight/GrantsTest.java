package io.quire.control.preflight;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class GrantsTest {
  private static Grants of(boolean wildcards, String... lines) {
    return new Grants(
        Stream.of(lines).map(line -> line + " `q`@`%`").toList(),
        wildcards,
        /* ignoreCase= */ false);
  }

  @Test
  void theMostSpecificPatternHidesTheOthers() {
    Grants grants =
        of(
            true,
            "GRANT ALL PRIVILEGES ON `sh%`.* TO",
            "GRANT INSERT ON `shop\\_%`.* TO",
            "GRANT SELECT ON `shop_0`.* TO");
    assertThat(grants.onDatabase("DROP", "shopping")).isTrue();
    assertThat(grants.onDatabase("DROP", "shop_1")).isFalse();
    assertThat(grants.onDatabase("INSERT", "shop_1")).isTrue();
    assertThat(grants.onDatabase("INSERT", "shop_0")).isFalse();
    assertThat(grants.global("SUPER")).isFalse();
    assertThat(grants.levelOf("shop_1")).isEqualTo("`shop\\_%`.*");
  }

  @Test
  void partialRevokesTakeAwayAndEndWildcards() {
    Grants grants =
        of(
            false,
            "GRANT SELECT, INSERT ON *.* TO",
            "REVOKE INSERT ON `shop`.* FROM",
            "GRANT DROP ON `sh%`.* TO");
    assertThat(grants.onDatabase("INSERT", "shop")).isFalse();
    assertThat(grants.onDatabase("INSERT", "other")).isTrue();
    assertThat(grants.onDatabase("SELECT", "shop")).isTrue();
    assertThat(grants.onDatabase("DROP", "shop")).isFalse();
  }

  @Test
  void aGrantOnColumnsIsNoneOnTheTable() {
    Grants grants =
        of(
            true,
            "GRANT SELECT (`a`, `b`), INSERT ON `s``p`.`t` TO",
            "GRANT PROCESS,XA_RECOVER_ADMIN ON *.* TO",
            "GRANT `role`@`%` TO");
    assertThat(grants.onTable("SELECT", "s`p", "t")).isFalse();
    assertThat(grants.onTable("INSERT", "s`p", "t")).isTrue();
    assertThat(grants.onDatabase("INSERT", "s`p")).isFalse();
    assertThat(grants.global("XA_RECOVER_ADMIN")).isTrue();
  }
}
