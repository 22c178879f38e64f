<?xml version="1.0" encoding="UTF-8"?>
<!-- Only loggers that never receive request content are enabled. Java exceptions are not
     logged, because their messages quote the input. -->
<Configuration>
  <Properties>
    <Property name="logs">${env:LOG_LOCATION:-logs}</Property>
    <Property name="line">%d{ISO8601} %-5p %c{1} - %m%n</Property>
  </Properties>
  <Appenders>
    <RollingFile name="file" fileName="${logs}/ts_log.log" filePattern="${logs}/ts_log.%i.log"
                 filePermissions="rw-------">
      <PatternLayout pattern="${line}" alwaysWriteExceptions="false"/>
      <SizeBasedTriggeringPolicy size="20 MB"/>
      <DefaultRolloverStrategy max="3"/>
    </RollingFile>
    <!-- A startup failure precedes any request, so its exception message is safe to log. -->
    <Console name="startup" target="SYSTEM_ERR">
      <PatternLayout pattern="${line}%ex{short.message}%n"/>
    </Console>
  </Appenders>
  <Loggers>
    <Logger name="org.pytorch.serve.ModelServer" level="info">
      <AppenderRef ref="startup" level="warn"/>
    </Logger>
    <Logger name="org.pytorch.serve.wlm" level="info"/>
    <Logger name="MODEL_LOG" level="info"/>
    <Root level="off">
      <AppenderRef ref="file"/>
    </Root>
  </Loggers>
</Configuration>
