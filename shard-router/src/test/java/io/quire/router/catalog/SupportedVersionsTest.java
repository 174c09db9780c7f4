package io.quire.router.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SupportedVersionsTest {
  @ParameterizedTest
  @ValueSource(
      strings = {"8.0.23", "8.0.36-28", "8.4.2-log", "9.6.0", "10.11.19-MariaDB-0+deb12u1"})
  void takes(String version) {
    assertThat(SupportedVersions.flaw(version, version)).isNull();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "5.7.44-log",
        "8.0.9",
        "8.0.22",
        "10.5.9-MariaDB",
        "8.0.30-Vitess",
        "8.4.2-Quire",
        "unknown"
      })
  void refuses(String version) {
    assertThat(SupportedVersions.flaw(version, version)).contains(version, "8.0.23 or later");
  }

  @Test
  void xaIsCrashSafeFrom8030() {
    assertThat(List.of("8.0.30", "8.1.0", "8.4.2-log", "10.6.0-MariaDB"))
        .allMatch(SupportedVersions::hasCrashSafeXa);
    assertThat(List.of("8.0.23", "8.0.29-21")).noneMatch(SupportedVersions::hasCrashSafeXa);
  }

  @Test
  void refusesAMixture() {
    assertThat(SupportedVersions.flaw("11.4.2-MariaDB", "8.4.2")).contains("for all");
  }
}
