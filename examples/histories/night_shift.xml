<INDIVIDUAL>
<ID>night_shift</ID>
<WRITING>
	<TITLE>  </TITLE>
	<DATE> 2021-05-05 11:22:00 </DATE>
	<INFO> invented post </INFO>
	<TEXT> Used to paint miniatures every night. The same half-finished squad has been on the desk since October and I don't care enough to pick up a brush. </TEXT>
</WRITING>
<WRITING>
	<TITLE> Anyone else? </TITLE>
	<DATE> 2021-05-09 16:39:00 </DATE>
	<INFO> invented post </INFO>
	<TEXT> I've been down most days for a couple of months. I get through my shift and then there's nothing left, so I cancel on people and feel guilty about it. </TEXT>
</WRITING>
<WRITING>
	<TITLE>  </TITLE>
	<DATE> 2021-05-13 21:56:00 </DATE>
	<INFO> invented post </INFO>
	<TEXT> The 24 hour place by the depot does a decent bacon roll if you're desperate. </TEXT>
</WRITING>
<WRITING>
	<TITLE>  </TITLE>
	<DATE> 2021-05-17 12:13:00 </DATE>
	<INFO> invented post </INFO>
	<TEXT> Read the same page of the forklift manual four times and none of it went in. Can't concentrate on much now. </TEXT>
</WRITING>
<WRITING>
	<TITLE>  </TITLE>
	<DATE> 2021-05-21 17:30:00 </DATE>
	<INFO> invented post </INFO>
	<TEXT> Sleep is in bits, three or four hours at a go, and I'm worn out nearly all the time. </TEXT>
</WRITING>
<WRITING>
	<TITLE>  </TITLE>
	<DATE> 2021-05-25 22:47:00 </DATE>
	<INFO> invented post </INFO>
	<TEXT> My brother's bought a house and I keep thinking how little I've got to show for being 34. </TEXT>
</WRITING>
</INDIVIDUAL>
