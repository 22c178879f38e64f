<INDIVIDUAL>
<ID>lurker</ID>
<WRITING>
	<TITLE>  </TITLE>
	<DATE> 2021-05-07 13:44:00 </DATE>
	<INFO> invented post </INFO>
	<TEXT> Thanks, that fixed it. </TEXT>
</WRITING>
<WRITING>
	<TITLE>  </TITLE>
	<DATE> 2021-05-11 18:01:00 </DATE>
	<INFO> invented post </INFO>
	<TEXT> [deleted] </TEXT>
</WRITING>
<WRITING>
	<TITLE>  </TITLE>
	<DATE> 2021-05-15 09:18:00 </DATE>
	<INFO> invented post </INFO>
	<TEXT> Same here </TEXT>
</WRITING>
</INDIVIDUAL>
