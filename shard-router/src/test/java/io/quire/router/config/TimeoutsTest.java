package io.quire.router.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Map;
import org.junit.jupiter.api.Test;

class TimeoutsTest {
  @Test
  void theDefaultsAreThoseThatReleasesAgreeOn() {
    assertThat(Timeouts.DEFAULT.leaseTerm()).hasSeconds(5);
    assertThat(Timeouts.DEFAULT.leaseRenewal()).hasMillis(500);
    assertThat(Timeouts.DEFAULT.counterCheck()).hasSeconds(3);
  }

  @Test
  void theEnvironmentChangesOnlyWhatItNames() {
    Timeouts timeouts = read("leaseTerm=1000,heartbeat=200");
    assertThat(timeouts.leaseRenewal()).hasMillis(100);
    assertThat(timeouts.heartbeat()).hasMillis(200);
    assertThat(timeouts.poolWait()).isEqualTo(Timeouts.DEFAULT.poolWait());
  }

  @Test
  void aMistakeIsRefused() {
    assertThatThrownBy(() -> read("lease=1000")).hasMessageContaining("[lease]");
    assertThatThrownBy(() -> read("heartbeat=1s")).hasMessageContaining("heartbeat=1s");
    assertThatThrownBy(() -> read("heartbeat=0")).hasMessageContaining("heartbeat=0");
  }

  private static Timeouts read(String text) {
    return Timeouts.read(Map.of(Timeouts.VARIABLE, text));
  }
}
