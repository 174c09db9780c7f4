package io.quire.gateway.admin;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class LoginsTest {
  @Test
  void onlyLoopbackCountsAsPrivate() {
    assertThat(List.of("127.0.0.1", "::1", "0:0:0:0:0:0:0:1")).allMatch(Logins::isLoopback);
    assertThat(List.of("192.0.2.1", "2001:db8::1", "")).noneMatch(Logins::isLoopback);
  }
}
