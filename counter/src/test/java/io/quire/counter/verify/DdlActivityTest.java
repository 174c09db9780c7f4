package io.quire.counter.verify;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class DdlActivityTest {
  private static final DdlActivity BEFORE = new DdlActivity(1000, 7, 7, 7, false);

  @Test
  void aFlushOrAFullCacheExplainsAReload() {
    assertThat(new DdlActivity(1000, 7, 7, 8, false).explainReload(BEFORE))
        .isEqualTo(Change.RELOADED);
    assertThat(new DdlActivity(1000, 7, 7, 7, true).explainReload(BEFORE))
        .isEqualTo(Change.RELOADED);
  }

  @Test
  void aFlushDoesNotHideATruncate() {
    assertThat(new DdlActivity(1000, 8, 7, 8, true).explainReload(BEFORE)).isEqualTo(Change.ROWS);
  }

  @Test
  void aReloadWithoutAReasonIsDdlThatBeganEarlier() {
    assertThat(BEFORE.explainReload(BEFORE)).isEqualTo(Change.ROWS);
  }

  @Test
  void statementsAreCountedAcrossAGapButNotAcrossARestart() {
    assertThat(new DdlActivity(1001, 8, 7, 7, false).explainGap(BEFORE)).isEqualTo(Change.ROWS);
    assertThat(BEFORE.explainGap(BEFORE)).isEqualTo(Change.UNKNOWN);
    assertThat(new DdlActivity(2000, 0, 0, 0, false).explainGap(BEFORE)).isEqualTo(Change.UNKNOWN);
  }
}
