package io.quire.router.metadata;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

/** The order in which MySQL evaluates replication filters. */
class ReplicationChannelTest {
  /**
   * Do DB, ignore DB, do table, ignore table, wild do table and wild ignore table, between bars.
   */
  private static ReplicationChannel with(String filters) {
    return new ReplicationChannel(true, "", List.of(filters.split("\\|", -1)));
  }

  @Test
  void rulesOnDatabasesComeFirst() {
    assertThat(with("|||||").carries("shop", "t")).isTrue();
    assertThat(with("a,shop|||||").carries("shop", "t")).isTrue();
    assertThat(with("a||shop.t|||").mayCarry("shop", "t")).isFalse();
    assertThat(with("|shop||||").mayCarry("shop", "t")).isFalse();
    assertThat(with("shop|shop||||").carries("shop", "t")).isTrue();
  }

  @Test
  void theFirstRuleOnTablesThatMatchesDecides() {
    assertThat(with("||shop.t|||shop.%").carries("shop", "t")).isTrue();
    assertThat(with("|||shop.t|shop.%|").mayCarry("shop", "t")).isFalse();
    assertThat(with("||||shop.t\\_%|").carries("shop", "t_1")).isTrue();
    assertThat(with("||||shop.t\\_%|").mayCarry("shop", "tx1")).isFalse();
    assertThat(with("||||shop.t_%|").mayCarry("shop", "_quire_counter_t_1")).isFalse();
    assertThat(with("|||||%.\\_quire%").carries("shop", "t")).isTrue();
  }

  @Test
  void aMatchInAnotherCaseMayOrMayNotCount() {
    assertThat(with("|Shop||||").mayCarry("shop", "t")).isTrue();
    assertThat(with("|Shop||||").carries("shop", "t")).isFalse();
  }
}
