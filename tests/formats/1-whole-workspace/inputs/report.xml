<testsuite><testcase name="a"/><testcase name="b"><failure/></testcase></testsuite>
